algorithm: best_first
steps: 3
settings:
  model: {use: maude, path: counter.maude, init: c(0), goal: c(5)}
seeds: 1
grid:
  heuristic: [null, {use: values, path: values.agcel}]
