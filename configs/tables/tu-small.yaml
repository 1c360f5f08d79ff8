# Three sets of tu.yaml, for a CPU: a seventh of the epochs, with the schedule shortened to match.
datasets:
  MUTAG: {features: labels}
  PROTEINS: {features: labels}
  IMDB-BINARY: {features: degree}
configs: [tu-gin0]
ks: [n]
folds: 10
settings: {train: {epochs: 50, halve_every: 10}}
