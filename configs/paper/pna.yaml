# The PNA backbone of Cotta et al. 2021, laid over each task's config.
model: {backbone: pna, layers: 4, width: 75, pna: {towers: 5}, residual: true, last_activation: true}
