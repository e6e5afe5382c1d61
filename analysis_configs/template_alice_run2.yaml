# Section 6 of arXiv:2111.14589 on ALICE Run 2 trees: Pb-Pb jets against pp jets embedded in Pb-Pb events.
#
# A template: set data_dir and the patterns, and replace each number marked "yours" by your analysis' own.
# `jqexp inspect FILE` shows what a file holds, and `jqexp check` tries this config on it.
schema: 1
name: template_alice_run2
seed: 1
data_dir: data

samples:
  aa:  # jet-triggered or skimmed Pb-Pb data
    conditions: {system: Pb-Pb, centrality: 0-10%}
    # blind: true  # hides the central values until the review is done
    files: [pbpb/*.root]
    reader: alice_run2
    select:
      events: is_ev_rej == 0 and abs(vz) < 10 and centrality < 10
      particles: pt > 0.15 and abs(eta) < 0.9
  minbias:  # Pb-Pb events to embed into. They must not be events of `aa`.
    like: aa
    files: [minbias/*.root]
  pp:
    like: aa
    label: pp embedded
    conditions: {system: pp}
    files: [pp/*.root]
    select.events: is_ev_rej == 0 and abs(vz) < 10
    steps:
      # Matched in vertex z, and in centrality to the events of `aa`.
      embed: {type: embed, into: minbias, follow: aa, match: {centrality: 5, vz: 5}}
      # Yours. Either may be a ROOT histogram: {file: maps.root, histogram: name, axes: [pt, eta, centrality]}
      tracking:
        type: equal_tracking
        aa: {pt: [0.5, 2], centrality: [0, 50], values: [[0.70, 0.74], [0.80, 0.82]]}
        pp: {pt: [0.5, 2], values: [0.75, 0.83]}
  mc:  # pp simulation at both levels, embedded in the same way
    like: pp
    label: Simulation
    files: null
    pthat_bins:  # yours, in any one unit
      - {files: [mc/bin1/*.root], cross_section: 1.0e-3, pthat_max: 100}
      - {files: [mc/bin2/*.root], cross_section: 1.0e-4, pthat_max: 200}
    max_pt_over_pthat: 4
  # The usual reference: pp as it was measured, with a response of its own. If the pp data are triggered, give
  # the trigger as `select.trigger` of `pp`, so that its loss is corrected.
  plain_pp: {like: pp, label: pp, steps: {}}
  plain_mc: {like: mc, label: Simulation, steps: {}}

jets: {radius: 0.4, max_eta: 0.5, min_pt: 40}

views:
  truth: {from: truth, jets: {min_pt: 20}}  # jets move up from below min_pt
  reco: {from: detector, subtract: {type: constituent, max_distance: 0.25}, leading_track: 5, max_track: 100}
  plain: {from: detector, leading_track: 5, max_track: 100}
  away: {from: detector, cone: {around: reco, turn: 90}}

defaults:
  classes: [aa, pp]
  views: [reco]
  pt: [80, 120]

studies:
  # Null tests first: a classifier learns any difference between the classes.
  halves: {type: roc, classes: [pp.even, pp.odd], classifiers: [pfn], expect: 0.5}
  background: {type: roc, views: [away], classifiers: [multiplicity], expect: 0.5}
  information: {type: roc, classifiers: [pfn, efn, girth]}
  design: {type: lasso, basis: {type: nsubjettiness, m: 10}, max_terms: 5}
  girth:
    type: spectrum
    observable: girth
    bins: [0, 0.04, 0.06, 0.09, 0.3]
    correct: {type: bayes, to: truth, response: mc}
  girth_over_plain_pp:
    like: girth
    classes: [aa, plain_pp]
    views: [{aa: reco, plain_pp: plain}]
    correct.response: {aa: mc, plain_pp: plain_mc}
  corrected: {type: roc, classifiers: [pfn], correct: {type: omnifold, to: truth, response: mc}}

systematics:
  # Yours. If Pb-Pb tracking is worse than thought, the embedded pp and the simulation must both lose more tracks.
  # `mc` is like `pp`, and follows it. A patch of `mc` alone would move both classes alike, and cancel.
  tracking: {samples.pp.steps.tracking.aa.values: [[0.67, 0.71], [0.77, 0.79]]}
  pp_tracking: {samples.plain_mc.steps: {loss: {type: tracker, efficiency: 0.97}}}
  subtraction: [{views.reco.subtract.max_distance: 0.05}, {views.reco.subtract.max_distance: 0.7}]

style: {experiment: ALICE, label: Work in progress, sqrt_s_nn: 5.02, jets: charged-particle}
