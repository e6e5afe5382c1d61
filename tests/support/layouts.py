"""The same toy events in each experiment's layout."""

import awkward as ak
import numpy as np
import uproot


def write_trees(path, trees, cycles=1):
    """Each earlier cycle holds only the first half of the rows, as an autosave would."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with uproot.recreate(path) as file:
        for name, columns in trees.items():
            arrays = {key: ak.Array(values) for key, values in columns.items()}
            length = len(next(iter(arrays.values())))
            for rows in [*[length // 2] * (cycles - 1), length]:
                tree = file.mktree(name, {key: values.type.content for key, values in arrays.items()})
                if rows:
                    tree.extend({key: values[:rows] for key, values in arrays.items()})
    return path


def hiforest(path, detector, centrality, truth=None, new_names=False):
    count, tracks = len(detector), detector.to_awkward()
    events = {
        "run": np.ones(count, "u4"),
        "evt": np.arange(count),
        "hiBin": (2 * centrality).astype("i4"),
        "vz": vertices(count),
    }
    candidates = {"pfPt": tracks.pt, "pfEta": tracks.eta, "pfPhi": tracks.phi, "pfId": ak.ones_like(tracks.pid)}
    trees = {
        "hiEvtAnalyzer/HiTree": events,
        "skimanalysis/HltTree": {"pprimaryVertexFilter": np.ones(count, "i4")},
        "particleFlowAnalyser/pftree" if new_names else "pfcandAnalyzer/pfTree": candidates,
        "anaTrack/trackTree": {
            "trkPt": tracks.pt,
            "trkEta": tracks.eta,
            "trkPhi": tracks.phi,
            "highPurity": tracks.pt > 0,
        },
    }
    if truth is not None:
        made = truth.to_awkward()
        events |= {"pthat": np.full(count, 100.0), "weight": np.full(count, 0.5)}
        generated = {"pt": made.pt, "eta": made.eta, "phi": made.phi, "pdg": made.pid, "chg": made.charge}
        trees["HiGenParticleAna/hi"] = generated | {"sube": 0 * made.pid}
    return write_trees(path, trees)


def vertices(count):
    return np.random.default_rng(count).uniform(-9, 9, count)


def alice_run2(path, detector, centrality, truth=None, cycles=1):
    """The event tree runs backwards, so that a join by position would show."""
    count = len(detector)

    def keys(event):
        return {"run_number": (246087 + event % 2).astype("f4"), "ev_id": (event // 2).astype("f4")}

    def rows(particles):
        return keys(particles.row) | {
            "ParticlePt": particles.pt,
            "ParticleEta": particles.eta,
            "ParticlePhi": particles.phi % (2 * np.pi),
        }

    events = keys(np.arange(count)) | {
        "z_vtx_reco": vertices(count),
        "is_ev_rej": np.zeros(count, "i4"),
        "centrality": centrality,
    }
    trees = {
        "tree_Particle": rows(detector),
        "tree_event_char": {name: values[::-1].copy() for name, values in events.items()},
    }
    trees |= {"tree_Particle_gen": rows(truth)} if truth is not None else {}
    return write_trees(path, {f"PWGHF_TreeCreator/{name}": columns for name, columns in trees.items()}, cycles)


def alice_o2(path, detector, centrality, truth=None, cycles=1):
    """Three data frames and an empty one, with unassigned tracks, and the simulated collisions in reverse order."""
    trees = {}
    for number, rows in enumerate(np.array_split(np.arange(len(detector)), 3)):
        own, folder = detector.take(rows), f"DF_{2000 + number}"
        tracks = {
            "fIndexJCollisions": own.row.astype("i4"),
            "fPt": own.pt,
            "fEta": own.eta,
            "fPhi": own.phi % (2 * np.pi),
        }
        stray = {
            name: np.append(values, np.array(-1 if "Index" in name else 99, values.dtype))
            for name, values in tracks.items()
        }
        trees[f"{folder}/O2jtrack_001"] = stray | {"fTrackSel": np.full(len(own.pt) + 1, 0b10010, "u1")}
        selected = np.ones(len(rows), "u2")
        trees[f"{folder}/O2jcollision"] = {
            "fPosZ": vertices(len(detector))[rows],
            "fCentFT0M": centrality[rows],
            "fEventSel": selected,
        }
        if truth is not None:
            made, order = truth.take(rows[::-1]), np.arange(len(rows), dtype="i4")
            particles = {"fPt": made.pt, "fEta": made.eta, "fPhi": made.phi, "fPdgCode": made.pid}
            trees[f"{folder}/O2jmcparticle"] = particles | {"fIndexJMcCollisions": made.row.astype("i4")}
            trees[f"{folder}/O2jmccollision"] = {
                "fWeight": np.full(len(rows), 0.5),
                "fPtHard": 100.0 + rows[::-1] / 1e3,
            }
            trees[f"{folder}/O2jmccollisionlb"] = {"fIndexJMcCollisions": order[::-1].copy()}
    write_trees(path, trees, cycles)
    with uproot.update(path) as file:
        file.mkdir("DF_1999")
        file["parentFiles"] = "none"
    return path


def hepmc(path, particles, version=3, unit="GEV"):
    """Written by pyhepmc, with a beam that must not be read."""
    import pyhepmc

    scale = 1000 if unit == "MEV" else 1
    with pyhepmc.open(path, "w", format=f"hepmc{version}") as file:
        for row in range(len(particles)):
            own, vertex = particles.take(np.array([row])), pyhepmc.GenVertex()
            event = pyhepmc.GenEvent(getattr(pyhepmc.Units, unit), pyhepmc.Units.MM)
            event.weights = [0.5, 7.0]
            vertex.add_particle_in(pyhepmc.GenParticle((1, 0, 2500, 2501), 2212, 4))
            vertex.add_particle_out(pyhepmc.GenParticle((50, 0, 0, 50), 21, 2))
            for momentum, pid, mass in zip(np.column_stack(own.four_momenta()), own.pid, own.mass, strict=True):
                particle = pyhepmc.GenParticle(scale * momentum, int(pid), 1)
                particle.generated_mass = scale * mass
                vertex.add_particle_out(particle)
            event.add_vertex(vertex)
            file.write(event)
    return path
