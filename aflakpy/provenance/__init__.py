"""Records of runs in the IVOA Provenance Data Model 1.0, written as W3C PROV-JSON."""
