# Sections 3 and 4 of arXiv:2111.14589: where the information on quenching lies, and observables that capture it.
#
#   jqexp run analysis_configs/information_content.yaml --set data_dir=/path/to/files
#
# The patterns match JEWEL samples, or the toy-quenched ones that `jqexp demo` writes.
schema: 1
name: information_content
seed: 1
data_dir: ../demo/data

samples:
  aa:
    label: AA
    files: ["*_pbpb_*.root"]
    reader: {type: jagged, tree: events, truth: {pt: pt, eta: eta, phi: phi, pid: pid, charge: charge}, weight: weight}
  pp: {like: aa, label: pp, files: ["*[!0-9]_vac_*.root"]}

jets: {radius: 0.4, max_eta: 2.0, min_pt: 100}

views:
  truth: {from: truth}

# `balance: []` is the paper's plain pT window. Remove it to equalise the classes' pT and eta spectra.
defaults: {classes: [aa, pp], views: [truth], pt: [100, 125], balance: [], folds: 4}

studies:
  information:  # figure 2
    type: roc
    classifiers:
      - pfn
      - efn
      - attention
      - {type: nsub_dnn, m: 30}
      - {type: efp_linear, degree: 7}
      - {type: efp_dnn, degree: 7}
      - type: trees
        observables: [girth, thrust, mass, multiplicity, ptd, zg, theta_g, n_sd, leading_particle, leading_subjet]
      - girth
      - best
    modified_observables: [girth, multiplicity, ptd]
  where: {type: information_map}
  identified:
    type: roc
    classifiers: [pfn, {type: pfn, pid: true, charge: true}, jet_charge]
  taus:  # figure 3
    type: correlations
    observables: [{type: tau, n: 1}, {type: tau, n: 2}, {type: tau, n: 5}, {type: tau, n: 10}]
  phase_space:  # figure 4
    {type: scan, classifier: nsub_dnn, over: m, values: [2, 3, 5, 10, 20, 30], references: [pfn, girth]}
  efps:  # figure 5
    type: correlations
    observables:
      - {type: single_efp, graph: [[0, 1]]}
      - {type: single_efp, graph: [[0, 1], [1, 2]]}
      - {type: single_efp, graph: [[0, 1], [1, 2], [0, 2]]}
  degree:  # figure 6
    {type: scan, classifier: efp_linear, over: degree, values: [1, 2, 3, 4, 5, 6, 7], references: [pfn, girth]}
  threshold: {type: scan, classifier: pfn, over: min_constituent_pt, values: [0, 1, 2, 5]}
  training_size: {type: scan, classifier: pfn, over: training_fraction, values: [0.1, 0.3, 1]}
  products: {type: lasso, basis: {type: nsubjettiness, m: 15}}  # figures 7 and 8
  sums: {type: lasso, basis: {type: efp, degree: 4}}
  reused: {type: roc, classifiers: [{type: designed, name: sums, terms: 4}, {type: frozen, name: information}]}
  eec: {type: spectrum, observable: eec, bins: [0.005, 0.01, 0.02, 0.04, 0.08, 0.15, 0.25, 0.4]}
  zg: {type: spectrum, observable: zg, bins: [0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5]}

style: {label: Simulation, sqrt_s_nn: 5.02}
