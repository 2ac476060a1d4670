"""The live server: site folder, store, HTTP API and floor plan."""
