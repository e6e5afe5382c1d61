# ALICE, arXiv:2107.11303: angularities of charged jets, with and without soft drop. pythia.yaml says how to run it.
extends: pythia.yaml
name: alice_angularities

studies:
  alpha_1:
    type: spectrum
    observable: {type: angularity, alpha: 1}
    overlay: {file: HEPData-ins1891385-v1-root.root, table: Table 17, label: ALICE}
  alpha_2: {like: alpha_1, observable.alpha: 2, overlay.table: Table 19}
  alpha_3: {like: alpha_1, observable.alpha: 3, overlay.table: Table 20}
  # These are per jet, tagged or not.
  groomed_1: {like: alpha_1, observable.groom: soft_drop, normalise: jets, overlay.table: Table 21}
  groomed_2: {like: groomed_1, observable.alpha: 2, overlay.table: Table 23}
  groomed_3: {like: groomed_1, observable.alpha: 3, overlay.table: Table 24}
