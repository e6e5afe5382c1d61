# A corrected measurement: quenched and vacuum jets as data, PYTHIA 8 as the response, and a cooler medium as an
# independent model for closure.
#
#   jqexp run analysis_configs/corrected_measurement.yaml --set data_dir=/path/to/files
#
# The patterns match JEWEL samples, or the toy-quenched ones that `jqexp demo` writes.
schema: 1
name: corrected_measurement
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
  pp: {like: aa, label: pp, files: ["*[!0-9]_vac_*.root"]}
  mc: {like: aa, label: PYTHIA 8, files: [pythia_pp_*.root]}
  cool: {like: aa, label: Cooler medium, files: ["*_cool_*.root"]}

jets: {radius: 0.4, max_eta: 2.0, min_pt: 60}

views:
  truth: {from: truth}
  reco: {from: detector, subtract: {type: constituent, max_distance: 0.25}}

defaults:
  classes: [aa, pp]
  views: [reco]
  pt: [100, 125]
  folds: 4
  correct: {type: omnifold, to: truth, response: mc, closure_samples: [cool]}

studies:
  girth: {type: spectrum, observable: girth, bins: [0, 0.02, 0.04, 0.06, 0.09, 0.13, 0.3]}
  tau2: {type: spectrum, observable: {type: tau, n: 2}, bins: [0, 0.025, 0.04, 0.053, 0.066, 0.087, 0.2]}
  leading: {type: spectrum, observable: leading_particle, bins: [0, 0.13, 0.18, 0.22, 0.29, 0.42, 1.01]}
  girth_bayes: {like: girth, correct: &bayes {type: bayes, to: truth, response: mc, closure_samples: [cool]}}
  tau2_bayes: {like: tau2, correct: *bayes}
  leading_bayes: {like: leading, correct: *bayes}
  girth_particles:
    like: girth
    classes: [aa]
    correct: {type: omnifold, to: truth, response: mc, closure_samples: [cool], inputs: particles, ensemble: 2}
  unfolded: {type: roc, classifiers: [pfn, girth]}
  halves:
    type: roc
    classes: [pp.even, pp.odd]
    classifiers: [pfn]
    correct: {type: omnifold, to: truth, response: mc, ensemble: 1, closure: false}
    expect: 0.5
  # What a real measurement cannot know, to compare with.
  true_girth: {like: girth, views: [truth], correct: null}
  true_tau2: {like: tau2, views: [truth], correct: null}
  true_leading: {like: leading, views: [truth], correct: null}
  true_roc: {like: unfolded, views: [truth], correct: null}

systematics:
  tracking: {samples.mc.steps.tracking.efficiency: 0.82}

style: {label: Simulation, sqrt_s_nn: 5.02}
