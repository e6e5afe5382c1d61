# ALICE, arXiv:2107.12984: zg and theta_g of charged jets, per jet, tagged or not. pythia.yaml says how to run it.
extends: pythia.yaml
name: alice_soft_drop

studies:
  zg:
    type: spectrum
    views: small
    observable: zg
    normalise: jets
    overlay: {file: HEPData-ins1893479-v1-root.root, table: Table 1, label: ALICE}
  theta_g: {like: zg, observable: theta_g, overlay.table: Table 7}
  wide_zg: {like: zg, views: charged, overlay.table: Table 4}
  wide_theta_g: {like: theta_g, views: charged, overlay.table: Table 10}
