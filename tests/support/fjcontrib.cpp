// FastJet and fjcontrib behind a C interface. Particles are rows of (px, py, pz, E).
#include <vector>

#include "fastjet/ClusterSequenceArea.hh"
#include "fastjet/Selector.hh"
#include "fastjet/contrib/ConstituentSubtractor.hh"
#include "fastjet/contrib/IteratedSoftDrop.hh"
#include "fastjet/contrib/Nsubjettiness.hh"
#include "fastjet/contrib/SoftDrop.hh"
#include "fastjet/tools/GridMedianBackgroundEstimator.hh"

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

extern "C" {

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
}
