// FastJet and fjcontrib behind a C interface. Particles are rows of (px, py, pz, E).
#include <vector>

#include "fastjet/ClusterSequenceArea.hh"
#include "fastjet/Selector.hh"
#include "fastjet/contrib/ConstituentSubtractor.hh"
#include "fastjet/contrib/IteratedSoftDrop.hh"
#include "fastjet/contrib/IterativeConstituentSubtractor.hh"
#include "fastjet/contrib/LundGenerator.hh"
#include "fastjet/contrib/Nsubjettiness.hh"
#include "fastjet/contrib/SoftDrop.hh"
#include "fastjet/contrib/SoftKiller.hh"
#include "fastjet/tools/GridMedianBackgroundEstimator.hh"
#include "fastjet/tools/JetMedianBackgroundEstimator.hh"
#include "fastjet/tools/Subtractor.hh"

using namespace fastjet;

static std::vector<PseudoJet> unpack(const double* rows, int count) {
  std::vector<PseudoJet> particles;
  for (int i = 0; i < count; ++i) {
    particles.emplace_back(rows[4 * i], rows[4 * i + 1], rows[4 * i + 2], rows[4 * i + 3]);
    particles.back().set_user_index(i);
  }
  return particles;
}

// Rows of (pT, y, phi, mass) at each survivor's original place.
static void report(const std::vector<PseudoJet>& survivors, double* out) {
  for (const PseudoJet& p : survivors) {
    double* row = out + 4 * p.user_index();
    row[0] = p.pt(), row[1] = p.rap(), row[2] = p.phi_std(), row[3] = p.m();
  }
}

static int cells(double length, double area) { return length / sqrt(area) + 0.5; }

static double cell_area(double max_y, double area) { return 2 * max_y * twopi / cells(2 * max_y, area) / cells(twopi, area); }

static std::vector<PseudoJet> ghosts(double max_y, double area) {
  std::vector<PseudoJet> grid;
  int rows = cells(2 * max_y, area), columns = cells(twopi, area);
  for (int row = 0; row < rows; ++row)
    for (int column = 0; column < columns; ++column)
      grid.push_back(PtYPhiM(1e-100 * (1 + 0.1 * sin(grid.size() * 0.77)), (row + 0.5) * 2 * max_y / rows - max_y,
                             (column + 0.5) * twopi / columns));
  return grid;
}

extern "C" {

void silence() { ClusterSequence::set_fastjet_banner_stream(nullptr); }

// settings: m. The 3m - 4 basis, one call of fjcontrib for each observable.
void nsubjettiness(const double* rows, int count, const double* settings, double* out) {
  PseudoJet jet = join(unpack(rows, count));
  int m = settings[0];
  for (int n = 1; n < m; ++n)
    for (double beta : {0.5, 1.0, 2.0})
      if (n < m - 1 || beta > 0.5)
        *out++ = contrib::Nsubjettiness(n, contrib::KT_Axes(), contrib::UnnormalizedMeasure(beta))(jet) / jet.pt();
}

// settings: z_cut, beta, R. Gives zg, theta_g, the groomed mass and the number of splittings.
void soft_drop(const double* rows, int count, const double* settings, double* out) {
  ClusterSequence sequence(unpack(rows, count), JetDefinition(cambridge_algorithm, 10.0));
  PseudoJet jet = sequence.inclusive_jets()[0];
  PseudoJet groomed = contrib::SoftDrop(settings[1], settings[0], settings[2])(jet);
  const auto& splitting = groomed.structure_of<contrib::SoftDrop>();
  bool tagged = groomed.has_pieces();
  out[0] = tagged ? splitting.symmetry() : -1;
  out[1] = tagged ? splitting.delta_R() / settings[2] : -1;
  out[2] = tagged ? groomed.m() : -1;
  out[3] = contrib::IteratedSoftDrop(settings[1], settings[0], 0.0, settings[2]).multiplicity(jet);
}

// settings: z_cut, beta, R. Gives 1 in the first column of each particle that soft drop keeps, if it tags the jet.
void soft_drop_members(const double* rows, int count, const double* settings, double* out) {
  ClusterSequence sequence(unpack(rows, count), JetDefinition(cambridge_algorithm, 10.0));
  PseudoJet groomed = contrib::SoftDrop(settings[1], settings[0], settings[2])(sequence.inclusive_jets()[0]);
  if (groomed.has_pieces())
    for (const PseudoJet& kept : groomed.constituents()) out[4 * kept.user_index()] = 1;
}

// A row of z, dR, the softer pT and the pT of both for each primary splitting. The other rows stay 0.
void lund(const double* rows, int count, const double*, double* out) {
  ClusterSequence sequence(unpack(rows, count), JetDefinition(cambridge_algorithm, 10.0));
  for (const contrib::LundDeclustering& each : contrib::LundGenerator().result(sequence.inclusive_jets()[0])) {
    out[0] = each.z(), out[1] = each.Delta(), out[2] = each.softer().pt(), out[3] = each.pair().pt();
    out += 4;
  }
}

// Gives the rapidity and the azimuth of the winner-take-all axis, and its distance from the jet's.
void winner_take_all(const double* rows, int count, const double*, double* out) {
  ClusterSequence sequence(unpack(rows, count), JetDefinition(cambridge_algorithm, 10.0, WTA_pt_scheme));
  PseudoJet axis = sequence.inclusive_jets()[0];
  out[0] = axis.rap(), out[1] = axis.phi_std(), out[2] = axis.delta_R(join(unpack(rows, count)));
}

// Gives the distance of the two exclusive kT subjets, and the root of their d12.
void kt_subjets(const double* rows, int count, const double*, double* out) {
  ClusterSequence sequence(unpack(rows, count), JetDefinition(kt_algorithm, 10.0));
  PseudoJet first, second;
  bool has_two = sequence.inclusive_jets()[0].has_parents(first, second);
  out[0] = has_two ? first.delta_R(second) : -1;
  out[1] = has_two ? sqrt(first.kt_distance(second)) : -1;
}

// settings: r. A row for each anti-kT subjet, by falling pT: its z and its distance from the jet.
void subjets(const double* rows, int count, const double* settings, double* out) {
  PseudoJet jet = join(unpack(rows, count));
  ClusterSequence sequence(unpack(rows, count), JetDefinition(antikt_algorithm, settings[0]));
  for (const PseudoJet& subjet : sorted_by_pt(sequence.inclusive_jets())) {
    out[0] = subjet.pt() / jet.pt(), out[1] = subjet.delta_R(jet);
    out += 4;
  }
}

// A row for each particle: its pT over the jet's, and its distance from the jet.
void constituents(const double* rows, int count, const double*, double* out) {
  PseudoJet jet = join(unpack(rows, count));
  for (const PseudoJet& particle : unpack(rows, count)) {
    out[0] = particle.pt() / jet.pt(), out[1] = particle.delta_R(jet);
    out += 4;
  }
}

// A matrix of the particles' distances.
void distances(const double* rows, int count, const double*, double* out) {
  for (const PseudoJet& first : unpack(rows, count))
    for (const PseudoJet& second : unpack(rows, count)) *out++ = first.delta_R(second);
}

// settings: max_eta, grid size, ghost area, max pT, max distance, alpha
void constituent(const double* rows, int count, const double* settings, double* out) {
  std::vector<PseudoJet> particles = unpack(rows, count);
  GridMedianBackgroundEstimator rho(settings[0], settings[1]);
  rho.set_particles(particles);
  Selector soft = SelectorPtMax(settings[3]);
  contrib::ConstituentSubtractor subtractor;
  subtractor.set_max_eta(settings[0]);
  subtractor.set_ghost_area(settings[2]);
  subtractor.set_particle_selector(&soft);
  subtractor.set_max_distance(settings[4]);
  subtractor.set_alpha(settings[5]);
  subtractor.set_background_estimator(&rho);
  subtractor.initialize();
  report(subtractor.subtract_event(particles), out);
}

// settings: max_eta, grid size, ghost area, max pT, ghost removal, passes, their distances, their alphas
void iterative(const double* rows, int count, const double* settings, double* out) {
  std::vector<PseudoJet> particles = unpack(rows, count);
  GridMedianBackgroundEstimator rho(settings[0], settings[1]);
  rho.set_particles(particles);
  Selector soft = SelectorPtMax(settings[3]);
  const double *distances = settings + 6, *alphas = distances + int(settings[5]);
  contrib::IterativeConstituentSubtractor subtractor;
  subtractor.set_max_eta(settings[0]);
  subtractor.set_ghost_area(settings[2]);
  subtractor.set_particle_selector(&soft);
  subtractor.set_ghost_removal(settings[4]);
  subtractor.set_parameters({distances, alphas}, {alphas, alphas + int(settings[5])});
  subtractor.set_background_estimator(&rho);
  subtractor.initialize();
  report(subtractor.subtract_event(particles), out);
}

// settings: max_eta, grid size
void soft_killer(const double* rows, int count, const double* settings, double* out) {
  report(SelectorAbsEtaMax(settings[0])(contrib::SoftKiller(settings[0], settings[1])(unpack(rows, count))), out);
}

// settings: max_eta, ghost area. Gives rho.
void kt_median(const double* rows, int count, const double* settings, double* out) {
  ClusterSequenceActiveAreaExplicitGhosts sequence(unpack(rows, count), JetDefinition(kt_algorithm, 0.4),
                                                   ghosts(settings[0], settings[1]), cell_area(settings[0], settings[1]));
  JetMedianBackgroundEstimator rho(!SelectorNHardest(2) * SelectorAbsRapMax(settings[0] - 0.4), sequence);
  rho.set_use_area_4vector(false);
  *out = rho.rho();
}

// settings: max_eta, grid size, ghost area, R, least pT, and 0 for area-median or else the constituents' distance.
// Gives each jet's subtracted pT in the row of its hardest particle.
void by_jet(const double* rows, int count, const double* settings, double* out) {
  std::vector<PseudoJet> particles = unpack(rows, count);
  GridMedianBackgroundEstimator rho(settings[0], settings[1]);
  rho.set_particles(particles);
  ClusterSequenceActiveAreaExplicitGhosts sequence(particles, JetDefinition(antikt_algorithm, settings[3]),
                                                   ghosts(settings[0], settings[2]), cell_area(settings[0], settings[2]));
  Subtractor area(&rho);
  contrib::ConstituentSubtractor constituents(&rho, nullptr, 0, settings[5]);
  for (const PseudoJet& jet : sequence.inclusive_jets(settings[4]))
    out[4 * sorted_by_pt(jet.constituents())[0].user_index()] = (settings[5] > 0 ? constituents(jet) : area(jet)).pt();
}
}
