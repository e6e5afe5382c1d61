# CMS, arXiv:2503.19993: the energy correlator of tracks around the winner-take-all axis of full jets.
# pythia.yaml says how to run it.
extends: pythia.yaml
name: cms_correlator

samples: {pp: {select: {mass: null}}}
jets: {max_eta: 1.6, min_pt: 120}

views:
  small: null
  full: {from: truth}
  charged: {cone: {around: full, axis: winner_take_all}, min_constituent_pt: 1}

studies:
  eec:
    type: spectrum
    pt: [120, 140]
    observable: {type: eec, weights: pt}
    normalise: area
    # The other four columns are Pb-Pb's.
    overlay: {file: HEPData-ins2904406-v2-root.root, table: Figure 2-1, column: 5, label: CMS}
  higher_pt: {like: eec, pt: [140, 160], overlay.table: Figure 2-2}
  squared: {like: eec, observable.power: 2, overlay.table: Figure 2-5}
