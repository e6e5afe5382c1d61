# Section 5 of arXiv:2111.14589: the information that the background and its subtraction take from a jet.
#
#   jqexp run analysis_configs/subtraction_loss.yaml --set data_dir=/path/to/files
#
# The patterns match JEWEL samples, or the toy-quenched ones that `jqexp demo` writes.
schema: 1
name: subtraction_loss
seed: 1
data_dir: ../demo/data

samples:
  aa:
    label: AA
    files: ["*_pbpb_*.root"]
    reader: {type: jagged, tree: events, truth: {pt: pt, eta: eta, phi: phi}, weight: weight}
    steps:
      tracking: {type: tracker, efficiency: 0.85, resolution: 0.02}
      embed: {type: thermal, max_eta: 2.4}
  pp: {like: aa, label: pp embedded, files: ["*[!0-9]_vac_*.root"]}

jets: {radius: 0.4, max_eta: 2.0, min_pt: 100}

views:
  truth: {from: truth}
  hard: {from: truth, cone: {around: truth}}
  raw: {from: detector, cone: {around: truth}}
  mild: {like: raw, subtract: {type: constituent, max_distance: 0.25}}
  strong: {like: mild, subtract.max_distance: 1.0}
  iterative: {like: raw, subtract: {type: iterative, max_distances: [0.2, 0.1]}}
  soft_killer: {like: raw, subtract: {type: soft_killer, grid_size: 0.25}}

defaults: {classes: [aa, pp], pt: [100, 125], folds: 4}

studies:
  loss: {type: loss, hard: hard, raw: raw, views: [mild, strong, iterative, soft_killer], classifiers: [pfn, girth, best]}
  where: {type: information_map, views: [hard, raw, mild, strong, soft_killer]}
  tuning: {type: tuning, views: [soft_killer], parameters: {grid_size: [0.1, 0.15, 0.25, 0.4]}, classifier: pfn}
  halves: {type: roc, views: [mild], classes: [pp.even, pp.odd], classifiers: [pfn, multiplicity], expect: 0.5}

style: {label: Simulation, sqrt_s_nn: 5.02}
