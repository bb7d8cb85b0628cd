game_size: 3
n_iterations: 1000

mcts_parameters:
  n_games: 500
  n_simulations: 150
  temperature_move_threshold: 7
  c_puct: 1.0
  dirichlet_eps: 0.25
  dirichlet_alpha: 1.0

model_parameters:
  name: "DualRes"
  blocks:
    residual_blocks: 4
    channels: 64
    conv_kernel_size: 3
    res_kernel_size: 3
    stride: 1
    padding: "same"
  heads:
    policy_head_channels: 2
    value_head_channels: 1
    heads_kernel_size: 1
    heads_stride: 1
    heads_padding: "same"

optimizer_parameters:
  learning_rate: 0.001
  weight_decay: 0.0001

data_parameters:
  game_buffer: 5000
  n_batches: 3000
  batch_size: 512

evaluator_parameters:
  n_games: 100
