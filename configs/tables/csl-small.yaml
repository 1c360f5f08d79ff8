# csl.yaml for a CPU: half the epochs, except at n-1.
extends: csl.yaml
settings:
  train: {epochs: 50}
  when: {k=n-1: {train: {epochs: 150}}}
