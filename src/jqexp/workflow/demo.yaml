# Toy-quenched PYTHIA 8 jets against vacuum ones, both seen through a tracker and a thermal background.
# The toy only gives the analysis a difference to find. It is no model of a medium.
# `jqexp demo` writes this file anew, and moves an edited one into earlier/. Run your edits with `jqexp run`.
schema: 1
name: demo
seed: 1
data_dir: data

samples:
  aa:
    label: Toy AA
    files: [toy_pbpb_*.root]
    reader: {type: jagged, tree: events, truth: {pt: pt, eta: eta, phi: phi}, weight: weight}
    steps:
      tracking: {type: tracker, efficiency: 0.85, resolution: 0.02}
      embed: {type: thermal}
  pp: {like: aa, label: pp embedded, files: [pythia_vac_*.root]}
  mc: {like: aa, label: PYTHIA 8, files: [pythia_pp_*.root]}

jets: {radius: 0.4, max_eta: 2.0, min_pt: 50}

views:
  truth: {from: truth}
  reco: {from: detector, subtract: {type: constituent, max_distance: 0.25}}

defaults: {classes: [aa, pp], pt: [80, 125]}

studies:
  information: {type: roc, views: [truth, reco], classifiers: [pfn, efn, girth, multiplicity], folds: 4}
  girth:
    type: spectrum
    views: [reco]
    observable: girth
    # Bins as wide as the resolution. The toy is far from the simulation, and so needs many iterations: with few
    # events, the automatic choice stops too early.
    bins: [0, 0.05, 0.08, 0.12, 0.3]
    correct: {type: bayes, to: truth, response: mc, iterations: 32}

style: {label: PYTHIA 8 with toy quenching, sqrt_s_nn: 5.02}
