"""Files and frames into the read table, and filters that turn reads into fingerprints."""
