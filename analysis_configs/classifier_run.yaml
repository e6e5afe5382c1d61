# Section 6 of arXiv:2111.14589: classifiers on measured jets, from files as an experiment has them.
#
#   jqexp toy-run run
#   jqexp run analysis_configs/classifier_run.yaml
#
# The quenching of that run is a toy. With `jqexp toy-run run --loss 0` there is none, and every AUC is 0.5.
extends: minimum_bias_run.yaml
name: classifier_run

samples:
  # The measured pp events, under the conditions of Pb-Pb.
  pp_embedded:
    like: pp
    label: pp embedded
    steps:
      embed: {type: embed, into: minbias, follow: pbpb}
      tracking: {type: equal_tracking, aa: 0.80, pp: 0.84}

views:
  # pp was triggered on a track of 10 GeV and Pb-Pb was not. This cut evens that out.
  led: {like: reco, leading_track: 10}
  # Cones around those jets: with all their background, and after two subtractors.
  raw: {from: detector, cone: {around: led}}
  constituent: {like: raw, subtract: {type: constituent, max_distance: 0.25}}
  soft_killer: {like: raw, subtract: {type: soft_killer, grid_size: 0.4}}
  beside: {like: raw, cone.turn: 90}

defaults:
  classes: [pbpb, pp_embedded]
  pt: [35, 60]

studies:
  raa: null
  girth: null
  wide_girth: null
  raa_omnifold: null
  girth_omnifold: null
  information: null

  # The ROC curve at detector level, from data alone.
  measured: {type: roc, views: [led], classifiers: [pfn, efn, girth]}
  # Without the cut on the leading track, against the simulation. Some of these Pb-Pb jets are combinatorial.
  inclusive: {type: roc, classes: [pbpb, mc_pbpb], views: [reco], pt: [25, 40], classifiers: [pfn, girth]}

  # Null tests: of the training, and of the background under both classes.
  halves: {type: roc, classes: [pbpb.even, pbpb.odd], views: [led], classifiers: [pfn], expect: 0.5}
  background: {type: roc, views: [beside], classifiers: [pfn, multiplicity], expect: 0.5}

  # The ROC curve at particle level. The response of pp corrects its trigger, so neither class needs the cut.
  corrected:
    type: roc
    classes: [pbpb, pp]
    views: [{pbpb: small_reco, pp: small_plain}]
    classifiers: [pfn]
    correct: {type: omnifold, to: small_truth, response: &responses {pbpb: mc_pbpb, pp: mc_pp}}

  # An observable is designed at detector level, and then measured like any other. Its quantile needs no guess of its scale.
  design:
    type: lasso
    classes: [pbpb, mc_pbpb]
    views: [small_reco]
    basis: {type: efp, degree: 3}
    max_terms: 2
    traditional: [girth]
  designed:
    type: spectrum
    classes: [pbpb, pp]
    views: [{pbpb: small_reco, pp: small_plain}]
    observable: {type: designed, name: design, terms: 2, as_quantile: true}
    bins: [0, 0.3, 0.55, 0.8, 1]
    correct: {type: bayes, to: small_truth, response: *responses}

  # What each subtractor loses of the information in the raw cone.
  loss: {type: loss, raw: raw, views: [constituent, soft_killer], classifiers: [pfn], threshold: null}

systematics:
  tracking: null
  pbpb_tracking: null
