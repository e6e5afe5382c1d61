# R_AA and the Pb-Pb/pp girth ratio from files as an experiment has them: minimum-bias Pb-Pb events, more of them to embed
# into, triggered pp data that are not embedded, and a pp simulation in pT-hat bins.
#
#   jqexp toy-run run
#   jqexp run analysis_configs/minimum_bias_run.yaml
#
# The exposures and cross sections are those of that toy run.
schema: 1
name: minimum_bias_run
seed: 1
data_dir: ../run

samples:
  pbpb:
    files: pbpb/*.root
    reader: {type: jagged, detector: &tracks {pt: trk_pt, eta: trk_eta, phi: trk_phi}, scalars: {centrality: centrality, vz: vz}}
    conditions: {system: Pb-Pb, centrality: 0-10%}
    exposure: {t_aa: 25.0, error: 0.01}
  minbias: {like: pbpb, files: minbias/*.root}
  pp:
    files: pp/*.root
    reader: {type: jagged, detector: *tracks, scalars: {vz: vz, trig: trig}}
    select: {trigger: "bit(trig, 1)"}
    conditions: {system: pp}
    exposure: {luminosity: 6.6667e6, error: 0.02}
  simulation:
    pthat_bins:
      - {files: mc/10.root, cross_section: 4.67174e-2}
      - {files: mc/20.root, cross_section: 1.09186e-2}
      - {files: mc/35.root, cross_section: 1.94328e-3}
      - {files: mc/55.root, cross_section: 3.38441e-4}
      - {files: mc/80.root, cross_section: 7.04373e-5}
      - {files: mc/120.root, cross_section: 1.18486e-5}
    reader:
      type: jagged
      detector: *tracks
      truth: {pt: gen_pt, eta: gen_eta, phi: gen_phi}
      scalars: {vz: vz, trig: trig, pthat: pthat}
  # The response of each class. The trigger's loss is part of the one for pp.
  mc_pp: {like: simulation, label: Simulation, select: {trigger: "bit(trig, 1)"}}
  mc_pbpb:
    like: simulation
    label: Embedded simulation
    steps:
      embed: {type: embed, into: minbias, follow: pbpb}
      tracking: {type: equal_tracking, aa: 0.80, pp: 0.84}

jets: {radius: 0.4, max_eta: 0.5, min_pt: 20}

# The truth reaches well below the detector level, since fluctuations move jets up from there.
views:
  truth: {from: truth, jets: {min_pt: 10}}
  plain: {from: detector}
  reco: {from: detector, subtract: {type: constituent, max_distance: 0.25}}
  small_truth: {like: truth, jets: {radius: 0.2, max_eta: 0.7, min_pt: 10}}
  small_plain: {like: plain, jets: &small {radius: 0.2, max_eta: 0.7, min_pt: 15}}
  small_reco: {like: reco, jets: *small}

defaults:
  classes: [pbpb, pp]
  replicas: 200

studies:
  raa:
    type: spectrum
    views: [{pbpb: reco, pp: plain}]
    observable: pt
    bins: [40, 50, 60, 75, 100, 150]
    normalise: cross_section
    correct: {type: bayes, to: truth, response: {pbpb: mc_pbpb, pp: mc_pp}}
  girth:
    type: spectrum
    views: [{pbpb: small_reco, pp: small_plain}]
    pt: [40, 60]
    observable: girth
    bins: [0, 0.015, 0.025, 0.04, 0.06, 0.2]
    correct: {type: bayes, to: small_truth, response: {pbpb: mc_pbpb, pp: mc_pp}}
    figure: {beside: [wide_girth]}
  wide_girth: {like: girth, views: [{pbpb: reco, pp: plain}], bins: [0, 0.03, 0.05, 0.08, 0.12, 0.4], correct.to: truth, figure: {}}
  raa_omnifold: {like: raa, correct.type: omnifold, hepdata: false}
  # Its unfolded jets are the unbinned release.
  girth_omnifold: {like: girth, correct.type: omnifold, correct.export: true, figure: {}}
  information:
    type: roc
    views: [{pbpb: small_reco, pp: small_plain}]
    pt: [40, 60]
    classifiers: [girth]
    correct: {type: omnifold, to: small_truth, response: {pbpb: mc_pbpb, pp: mc_pp}}

# What the simulation gets wrong of the tracking reaches both responses, and largely cancels in a ratio. What it loses in
# Pb-Pb on top of that does not. Both change smoothly from bin to bin, and the rest of their shifts is the simulation's noise.
systematics:
  tracking:
    samples.mc_pp.steps: {loss: {type: tracker, efficiency: 0.97}}
    samples.mc_pbpb.steps.tracking.aa: 0.776
    smooth: 1
  pbpb_tracking: {samples.mc_pbpb.steps.tracking.aa: 0.776, smooth: 1}

style: {label: Toy, sqrt_s_nn: 5.02, jets: charged-particle}
