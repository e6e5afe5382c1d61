# ALICE, arXiv:2204.10270: inclusive and leading subjets of charged jets. pythia.yaml says how to run it.
extends: pythia.yaml
name: alice_subjets

defaults: {pt: [80, 120]}

studies:
  inclusive_01:
    type: spectrum
    observable: {type: subjets, radius: 0.1}
    overlay: {file: HEPData-ins2070434-v1-root.root, table: Table 1, label: ALICE}
  inclusive_02: {like: inclusive_01, observable.radius: 0.2, overlay.table: Table 2}
  leading_01: {like: inclusive_01, observable: {type: leading_subjet, radius: 0.1}, overlay.table: Table 3}
  leading_02: {like: leading_01, observable.radius: 0.2, overlay.table: Table 4}
