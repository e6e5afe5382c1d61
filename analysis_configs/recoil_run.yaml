# Jets' constituents, hadron-jet recoil and photon-jet balance, corrected, on the files of a toy run.
#
#   jqexp toy-run run
#   jqexp run analysis_configs/recoil_run.yaml --set data_dir=$PWD/run
extends: minimum_bias_run.yaml
name: recoil_run

samples:
  photon_pbpb:
    conditions: {system: Pb-Pb, centrality: 0-10%}
    files: photon/pbpb.root
    reader:
      type: jagged
      detector: &tracks {pt: trk_pt, eta: trk_eta, phi: trk_phi}
      scalars: {centrality: centrality, vz: vz, photon_pt: photon_pt, photon_eta: photon_eta, photon_phi: photon_phi}
  photon_pp:
    conditions: {system: pp}
    files: photon/pp.root
    reader: {type: jagged, detector: *tracks, scalars: {photon_pt: photon_pt, photon_eta: photon_eta, photon_phi: photon_phi}}
  photon_mc_pp:
    like: photon_pp
    label: Simulation
    files: photon/mc.root
    reader.truth: {pt: gen_pt, eta: gen_eta, phi: gen_phi}
    reader.scalars.gen_photon_pt: gen_photon_pt
    reader.scalars.gen_photon_eta: gen_photon_eta
    reader.scalars.gen_photon_phi: gen_photon_phi
  photon_mc_pbpb:
    like: photon_mc_pp
    label: Embedded simulation
    steps:
      embed: {type: embed, into: minbias, follow: photon_pbpb}
      tracking: {type: equal_tracking, aa: 0.80, pp: 0.84}

views:
  # All tracks above 1 GeV around each jet. In Pb-Pb, what cones turned by 90 degrees hold is taken off.
  true_tracks: {from: truth, cone: {around: truth}, min_constituent_pt: 1}
  pp_tracks: {from: detector, cone: {around: plain}, min_constituent_pt: 1}
  pbpb_tracks: {from: detector, cone: {around: reco}, min_constituent_pt: 1, background_from: turned_cones}
  true_recoil: {like: small_truth, tag: &hadron {type: hadron, pt: [20, 50], min_dphi: 2.54}}
  pp_recoil: {like: small_plain, tag: *hadron}
  pbpb_recoil: {like: small_reco, tag: *hadron}
  true_photon:
    like: small_truth
    tag: &photon {type: object, label: photon, detector: photon, truth: gen_photon, pt: [60, 200], min_dphi: 2.75}
  pp_photon: {like: small_plain, tag: *photon}
  pbpb_photon: {like: small_reco, tag: *photon}

studies:
  raa: null
  girth: null
  wide_girth: null
  raa_omnifold: null
  girth_omnifold: null
  information: null
  profile:
    type: spectrum
    views: [{pbpb: pbpb_tracks, pp: pp_tracks}]
    pt: [60, 100]
    observable: radial_profile
    bins: [0, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4]
    correct: {type: bayes, to: true_tracks, response: {pbpb: mc_pbpb, pp: mc_pp}}
  fragmentation: {like: profile, observable: fragmentation, bins: [0.02, 0.04, 0.08, 0.15, 0.3, 0.55, 1]}
  correlator: {like: profile, observable: {type: eec, z_over: jet}, bins: [0.005, 0.012, 0.025, 0.05, 0.1, 0.2, 0.4]}
  recoil:
    type: spectrum
    views: [{pbpb: pbpb_recoil, pp: pp_recoil}]
    observable: pt
    bins: [25, 35, 50, 70, 110]
    normalise: tags
    reference: {pt: [10, 12]}
    correct: {type: bayes, to: true_recoil, response: {pbpb: mc_pbpb, pp: mc_pp}}
  balance:
    type: spectrum
    classes: [photon_pbpb, photon_pp]
    views: [{photon_pbpb: pbpb_photon, photon_pp: pp_photon}]
    pt: [25, 400]
    observable: balance
    bins: [0.2, 0.45, 0.6, 0.75, 0.9, 1.1, 1.6]
    normalise: tags
    correct: {type: bayes, to: true_photon, response: {photon_pbpb: photon_mc_pbpb, photon_pp: photon_mc_pp}}

systematics:
  tracking: null
  pbpb_tracking: {samples.photon_mc_pbpb.steps.tracking.aa: 0.776}
