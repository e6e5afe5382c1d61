# ALICE, arXiv:2409.12837: the groomed kT of charged jets. pythia.yaml says how to run it.
extends: pythia.yaml
name: alice_hardest_kt

studies:
  dynamical:
    type: spectrum
    views: small
    observable: {type: kt_g, groom: {type: dynamical, a: 1}}
    normalise: jets
    overlay: {file: alice_hardest_kt_hepdata.tar.gz, table: Table 1, label: ALICE}
  soft_drop: {like: dynamical, observable: kt_g, overlay.table: Table 4}
