# Outputs persist so that a stopped stage resumes. The commands themselves reuse a shard or a
# checkpoint only where its fingerprint and hashes match.
vars:
  - configs/pipeline.yaml

stages:
  ingest:
    matrix:
      dataset: ${datasets}
    cmd: >-
      python -m pipeline ingest --dataset ${item.dataset}
      --split ${ingest.split} --split-seed ${ingest.split_seed}
    deps: [pipeline, data]
    outs:
      - shards/${item.dataset}/graphs: {persist: true}
      - shards/${item.dataset}/labels: {persist: true}

  deck:
    matrix:
      dataset: ${datasets}
      k: ${ks}
    cmd: >-
      python -m pipeline build-deck --dataset ${item.dataset} --k ${item.k}
      --cards ${deck.cards} --seed ${deck.seed} --no-remember
    deps:
      - pipeline/cards
      - pipeline/store
      - shards/${item.dataset}/graphs
    outs:
      - shards/${item.dataset}/decks/${item.k}: {persist: true}

  train:
    matrix:
      dataset: ${datasets}
      k: ${ks}
    cmd: &train >-
      python -m train --config configs/default.yaml --dataset ${item.dataset} --k ${item.k}
      --out runs/dvc/${item.dataset}/${item.k} --overwrite
    deps:
      - train
      - pipeline/cards
      - shards/${item.dataset}/graphs
      - shards/${item.dataset}/labels
      - shards/${item.dataset}/decks/${item.k}
    params: &training_parameters
      - configs/default.yaml: [seed, folds, fold, model, train, when]
    outs: &run
      - runs/dvc/${item.dataset}/${item.k}/weights.safetensors: {persist: true}
      - runs/dvc/${item.dataset}/${item.k}/config.yaml: {persist: true}
      - runs/dvc/${item.dataset}/${item.k}/run.json: {persist: true}
    metrics: &metrics
      - runs/dvc/${item.dataset}/${item.k}/metrics.json: {persist: true}
    plots: &curves
      - runs/dvc/${item.dataset}/${item.k}/history.csv: {persist: true, x: epoch, y: valid}

  baseline:
    matrix:
      dataset: ${datasets}
      k: [n]
    cmd: *train
    deps:
      - train
      - pipeline/cards
      - shards/${item.dataset}/graphs
      - shards/${item.dataset}/labels
    params: *training_parameters
    outs: *run
    metrics: *metrics
    plots: *curves

  report:
    cmd: python -m train report runs/dvc --output reports/dvc
    deps: [train, runs/dvc]
    outs: [reports/dvc/report.md]
    plots: [reports/dvc/scores.png, reports/dvc/curves.png]
