// Writes the test files that uproot cannot write. In this folder: root -l -b -q make_files.C+
#include <vector>

#include "Math/Vector4D.h"
#include "TClonesArray.h"
#include "TEfficiency.h"
#include "TFile.h"
#include "TH2D.h"
#include "TList.h"
#include "TLorentzVector.h"
#include "TProfile.h"
#include "TProfile2D.h"
#include "TProfile3D.h"
#include "TTree.h"

struct Track {
  float pt, eta, phi;
};
struct Packed {
  Double32_t pt;  //[0,0,14]
  Float16_t eta;  //[-1,1,16]
  Double32_t phi; //[-pi,pi,16]
};
struct PackedArrays {
  int n = 0;
  Double32_t *pt = nullptr;  //[n][0,200,20]
  Float16_t *eta = nullptr;  //[n]
  Double32_t *phi = nullptr; //[n][0,2*pi,16]
};
struct Header {
  float weight, vz;
};
#ifdef __ROOTCLING__
#pragma link C++ class Track+;
#pragma link C++ class Packed+;
#pragma link C++ class PackedArrays+;
#pragma link C++ class Header+;
#pragma link C++ class std::vector<Track>+;
#pragma link C++ class std::vector<Packed>+;
#pragma link C++ class std::vector<TLorentzVector>+;
#pragma link C++ class std::vector<ROOT::Math::PtEtaPhiMVector>+;
#endif

// Every tree holds these three events.
const std::vector<std::vector<Track>> EVENTS = {{{60, 0.25, 1}, {50, -0.5, 2.5}}, {}, {{70, 0.75, 0.5}}};

void leaves() {
  TTree tree("leaves", "");
  Header header;
  int n;
  float vertex[3], pt[4], eta[4], phi[4], momentum[4][3];
  tree.Branch("header", &header, "weight/F:vz/F");
  tree.Branch("vertex", vertex, "vertex[3]/F");
  tree.Branch("n", &n, "n/I");
  tree.Branch("Pt", pt, "trackPt[n]/F");
  tree.Branch("Eta", eta, "trackEta[n]/F");
  tree.Branch("Phi", phi, "trackPhi[n]/F");
  tree.Branch("p", momentum, "p[n][3]/F");
  float weight = 2;
  for (auto &event : EVENTS) {
    header = {weight++, -1};
    vertex[0] = vertex[1] = 0;
    vertex[2] = 5;
    n = 0;
    for (auto &track : event) {
      pt[n] = track.pt, eta[n] = track.eta, phi[n] = track.phi;
      momentum[n][0] = track.pt * cos(track.phi);
      momentum[n][1] = track.pt * sin(track.phi);
      momentum[n++][2] = track.pt * sinh(track.eta);
    }
    tree.Fill();
  }
  tree.Write();
}

void packed() {
  TTree tree("packed", "");
  int n;
  Double32_t pt[4], plain[4], phi[4], phi32[4], weight;
  Float16_t eta[4], half[4], mantissa[4];
  std::vector<Packed> objects;
  PackedArrays arrays;
  arrays.pt = pt, arrays.eta = eta, arrays.phi = phi;
  tree.Branch("n", &n, "n/I");
  tree.Branch("pt", pt, "pt[n]/d[0,0,14]");
  tree.Branch("plain_pt", plain, "plain_pt[n]/d");
  tree.Branch("half_pt", half, "half_pt[n]/f");
  tree.Branch("mantissa_pt", mantissa, "mantissa_pt[n]/f[0,0,10]");
  tree.Branch("eta", eta, "eta[n]/f[-1,1,16]");
  tree.Branch("phi", phi, "phi[n]/d[0,twopi,16]");
  tree.Branch("phi32", phi32, "phi32[n]/d[-pi,pi]");
  tree.Branch("weight", &weight, "weight/d[0,10,20]");
  tree.Branch("objects", &objects);
  tree.Branch("arrays.", &arrays);
  weight = 1;
  for (auto &event : EVENTS) {
    n = 0, weight++;
    objects.clear();
    for (auto &track : event) {
      pt[n] = plain[n] = half[n] = mantissa[n] = track.pt;
      eta[n] = track.eta;
      phi[n] = phi32[n] = track.phi;
      objects.push_back({track.pt, track.eta, track.phi});
      n++;
    }
    arrays.n = n;
    tree.Fill();
  }
  tree.Write();
}

void vectors(const char *name, int split) {
  TTree tree(name, "");
  std::vector<TLorentzVector> p4;
  std::vector<ROOT::Math::PtEtaPhiMVector> polar;
  TClonesArray clones("TLorentzVector");
  tree.Branch("p4", &p4, 32000, split);
  tree.Branch("polar", &polar, 32000, split);
  tree.Branch("clones", &clones, 32000, split);
  for (auto &event : EVENTS) {
    p4.clear(), polar.clear(), clones.Clear();
    for (auto &track : event) {
      TLorentzVector vector;
      vector.SetPtEtaPhiM(track.pt, track.eta, track.phi, 0.5);
      new (clones[p4.size()]) TLorentzVector(vector);
      p4.push_back(vector);
      polar.emplace_back(track.pt, track.eta, track.phi, 0.5);
    }
    tree.Fill();
  }
  tree.Write();
}

struct Lists {
  std::vector<float> pt, eta, phi;
};
#ifdef __ROOTCLING__
#pragma link C++ class Lists+;
#endif

// The members of `gen` and of `tracks` have the same names. The generated pT is twice the tracks'.
void twins() {
  TTree tree("twins", "");
  Lists gen, tracks;
  tree.Branch("gen", &gen);
  tree.Branch("tracks", &tracks);
  for (auto &event : EVENTS) {
    gen = tracks = {};
    for (auto &track : event) {
      tracks.pt.push_back(track.pt), tracks.eta.push_back(track.eta), tracks.phi.push_back(track.phi);
      gen.pt.push_back(2 * track.pt), gen.eta.push_back(track.eta), gen.phi.push_back(track.phi);
    }
    tree.Fill();
  }
  tree.Write();
}

// In `short`, the weight is added after the first event. In `uncounted`, only the branches are filled.
void uneven(const char *name, bool fill_tree) {
  TTree tree(name, "");
  Lists lists;
  float weight = 1;
  tree.Branch("pt", &lists.pt), tree.Branch("eta", &lists.eta), tree.Branch("phi", &lists.phi);
  for (auto &event : EVENTS) {
    lists = {};
    for (auto &track : event)
      lists.pt.push_back(track.pt), lists.eta.push_back(track.eta), lists.phi.push_back(track.phi);
    if (fill_tree)
      tree.Fill();
    else
      for (auto branch : {"pt", "eta", "phi"}) tree.GetBranch(branch)->Fill();
    if (!tree.GetBranch("weight")) tree.Branch("weight", &weight);
  }
  tree.Write();
}

// An efficiency of 0.8 below 10 GeV and 0.6 from there to 20 GeV. No track was simulated above.
void maps() {
  TEfficiency efficiency("efficiency", "", 10, 0, 100), efficiency2("efficiency2", "", 10, 0, 100, 2, -1, 1);
  TProfile profile("profile", "", 10, 0, 100);
  TProfile2D profile2("profile2", "", 10, 0, 100, 2, -1, 1);
  TProfile3D profile3("profile3", "", 10, 0, 100, 2, -1, 1, 2, 0, 100);
  for (double pt : {5, 15})
    for (double eta : {-0.5, 0.5})
      for (int track = 0; track < 10; track++) {
        bool found = track < (pt < 10 ? 8 : 6);
        efficiency.Fill(found, pt), efficiency2.Fill(found, pt, eta);
        profile.Fill(pt, found), profile2.Fill(pt, eta, found), profile3.Fill(pt, eta, 5, found);
      }
  efficiency.Write(), efficiency2.Write(), profile.Write(), profile2.Write(), profile3.Write();
  TH1D ratio("ratio", "", 10, 0, 100);
  ratio.Divide(efficiency.GetPassedHistogram(), efficiency.GetTotalHistogram());
  TList list;
  list.Add(&ratio);
  list.Write("output", TObject::kSingleKey);
}

void make_files() {
  TFile branches("branches.root", "recreate");
  leaves(), packed(), vectors("split", 99), vectors("unsplit", 0), twins();
  uneven("short", true), uneven("uncounted", false);
  branches.Close();
  TFile histograms("maps.root", "recreate");
  maps();
}
