# Quenched against vacuum jets, both seen through a tracker and a thermal background.
#
#   jqexp run analysis_configs/jewel_detector_level.yaml --set data_dir=/path/to/files
#
# The patterns match JEWEL samples, or the toy-quenched ones that `jqexp demo` writes.
schema: 1
name: jewel_detector_level
seed: 1
data_dir: ../demo/data

samples:
  aa:
    label: AA
    files: ["*_pbpb_*.root"]
    reader: {type: jagged, tree: events, truth: {pt: pt, eta: eta, phi: phi}, weight: weight}  # no mass: pions
    steps:
      tracking: {type: tracker, efficiency: 0.85, resolution: 0.02}
      embed: {type: thermal, max_eta: 2.4}
  pp: {like: aa, label: pp embedded, files: ["*[!0-9]_vac_*.root"]}
  mc: {like: aa, label: PYTHIA 8, files: [pythia_pp_*.root]}

jets: {radius: 0.4, max_eta: 2.0, min_pt: 60}

views:
  truth: {from: truth}
  reco: {from: detector, subtract: {type: constituent, max_distance: 0.25}}

defaults: {classes: [aa, pp], pt: [100, 125]}

studies:
  information:
    type: roc
    views: [truth, reco]
    classifiers: [pfn, efn, girth, thrust, multiplicity, mass, ptd]
    balance: []  # the plain pT window of arXiv:2111.14589; remove this line to equalise the pT and eta spectra
  girth:
    type: spectrum
    views: [reco]
    observable: girth
    bins: [0, 0.02, 0.04, 0.06, 0.09, 0.13, 0.3]
    correct: {type: bin_by_bin, to: truth, response: mc}

style: {label: Simulation, sqrt_s_nn: 5.02}
