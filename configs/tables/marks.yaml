# default.yaml's sets, with vertices marked and not deleted.
extends: default.yaml
configs: [marks]
ks: [n-1]
