# arXiv:1810.00835: an analysis that tells a hot medium from a cooler one, learned from unsubtracted cones.
#
#   jqexp run analysis_configs/discovery.yaml --set data_dir=/path/to/files
#
# The patterns match JEWEL at 590 and 300 MeV, or the two toy-quenched samples that `jqexp demo` writes.
schema: 1
name: discovery
seed: 1
data_dir: ../demo/data

samples:
  hot:
    label: Hot medium
    files: ["*_pbpb_*.root"]
    reader: {type: jagged, tree: events, truth: {pt: pt, eta: eta, phi: phi}, weight: weight}
    steps:
      tracking: {type: tracker, efficiency: 0.85, resolution: 0.02}
      embed: {type: thermal, max_eta: 2.4}
  cool: {like: hot, label: Cooler medium, files: ["*_cool_*.root"]}

jets: {radius: 0.4, max_eta: 2.0, min_pt: 100}

views:
  truth: {from: truth}
  # The threshold is what makes this quick: it leaves about 70 of a cone's 215 particles, and the EFPs' cost goes
  # with the fourth power of their number. Set it to 0 for the full cone.
  raw: {from: detector, cone: {around: truth}, min_constituent_pt: 1.0}

defaults: {views: [raw], pt: [100, 250]}

studies:
  temperature: {type: discovery, classes: [hot, cool], jets_per_experiment: 300}
  halves: {type: discovery, classes: [hot.even, hot.odd], jets_per_experiment: 100, strengths: [1e-3]}

style: {label: Simulation, sqrt_s_nn: 5.02}
