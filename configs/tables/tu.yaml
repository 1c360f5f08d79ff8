# Xu et al. 2019: the GIN family on the TU sets.
datasets:
  MUTAG: {features: labels}
  PROTEINS: {features: labels}
  PTC_MR: {features: labels}
  NCI1: {features: labels}
  IMDB-BINARY: {features: degree}
  IMDB-MULTI: {features: degree}
  COLLAB: {features: degree}
  REDDIT-BINARY: {}
  REDDIT-MULTI-5K: {}
configs: [tu-gin0, tu-gin-eps, tu-sum-1layer, tu-mean-mlp, tu-mean-1layer, tu-max-mlp, tu-max-1layer]
ks: [n]
folds: 10
