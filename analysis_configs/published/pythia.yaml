# What the other configs here extend: PYTHIA 8 pp events, and ALICE's charged jets.
#
#   jqexp pythia pp
#   (download the paper's record from HEPData into pp/, under the name that its config gives)
#   jqexp run analysis_configs/published/alice_angularities.yaml --set data_dir=$PWD/pp
schema: 1
data_dir: ../../pp

samples:
  pp:
    label: PYTHIA 8
    files: pythia_*.root
    reader: {type: jagged, truth: {pt: pt, eta: eta, phi: phi, mass: mass, charge: charge}, weight: weight}
    # ALICE does not identify the tracks of a jet.
    select: {mass: pion}

jets: {radius: 0.4, max_eta: 0.5, min_pt: 60}

views:
  charged: {from: truth, charged: true}
  small: {like: charged, jets: {radius: 0.2, max_eta: 0.7}}

defaults: {classes: pp, views: charged, pt: [60, 80]}

style: {label: Simulation, system: pp, sqrt_s_nn: 5.02}
