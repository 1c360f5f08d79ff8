# The default recipe, and the list of every setting. A config file needs only what it changes.

dataset: chembl
k: n-1                      # n-L, half, a fixed size, or n for the plain GNN
seed: 0
folds: null                 # cross-validate over this many stratified folds, ignoring the cache's split
fold: 0                     # the fold that tests; the next one validates

model:
  kind: gnn                 # gnn, types (k-Reconstruction NN) or full (Full Reconstruction NN)
  left_out: delete          # delete the vertices that a card leaves out, or keep and mark them
  backbone: gin             # gin, gcn or pna
  layers: 4
  width: 96
  gin:
    aggregation: sum        # sum, mean or max
    learn_epsilon: true     # false is GIN-0
    mlp_layers: 2           # 1 or 2
    expansion: 2            # the MLP's inner width, as a multiple of `width`
  pna:
    towers: 4
  residual: true
  last_activation: true     # a ReLU after the last layer too
  jumping_knowledge: last   # read out the last layer, or the sum or concat of the input and all layers
  readout: mean_and_sum     # a card's vector: the mean of its vertices, their sum, or both
  dropout: 0.1
  dropout_mask: class       # one mask a colour class, or a vertex (which trains unshared)
  phi_layers: 1             # hidden layers before the cards are pooled
  rho_layers: 1             # and after
  head_dropout: 0.0         # before the output layer
  pooling: mean             # mean, or scaled_sum: the mean times the size of the whole deck
  join_graph: false         # join the graph's own vector to its deck's
  blank_unseen: true        # a category that training never sees adds nothing, not a random vector
  precision: float32        # or bfloat16, for the layers' matrix products in training

train:
  epochs: 60
  patience: auto            # stop after this many epochs without a better validation score; null
                            # is never, and auto is half of `epochs`, but at least 30
  batch_size: 32
  steps_per_epoch: null     # null is one pass over the training graphs
  cards: 4                  # drawn from a graph's stored cards at each step; null is all
  eval_cards: null          # the same for evaluation
  eval_batch_size: 128
  lr: 0.003
  schedule: one_cycle       # constant, one_cycle or halving
  halve_every: 50           # epochs, for the halving schedule
  weight_decay: null        # as in AdamW; null is 1 / (lr × the steps in 15 epochs), at most 1.5
  regression_loss: mse      # mse or mae
  standardise_targets: true
  metric: null              # rmse, mae, logmse, rocauc, ap or acc; null is the dataset's own
  norm_refresh_graphs: 0    # re-estimate batch norm on this many training graphs before each evaluation
  vertex_budget: 200000     # split a batch whose cards hold more vertices (4 edges count as one)
  memory_gb: 2.0            # for graphs, cards and labels; a larger cache is streamed

runtime:
  device: auto              # cuda if there is a GPU, else cpu; or any torch device
  threads: null             # torch's threads; null is torch's choice
  prefetch_threads: null    # null is one for every 4 cores
  checkpoint_seconds: 30
  overlap_copies: false     # on a GPU, copy batches on a stream of their own
  cuda_graphs: false        # on a GPU, pad small batches to a few shapes and replay their steps

# These take the place of the above, for the two sets of the default `dvc repro`.
when:
  dataset=chembl:           # so that it takes only minutes
    train: {epochs: 25}
  dataset=csl:              # a test of expressiveness, with 90 training graphs
    model:
      {width: 64, dropout: 0.0, residual: false, jumping_knowledge: concat, readout: mean, phi_layers: 0}
    train:
      {epochs: 100, patience: null, batch_size: 30, lr: 0.01, weight_decay: 0.0, eval_cards: 16,
       norm_refresh_graphs: 90}
