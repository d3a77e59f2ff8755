"""NCBI GEO: file formats (`soft`), accessions (`accession`), URLs (`files`), HTTP (`download`)."""
