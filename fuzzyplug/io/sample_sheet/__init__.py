"""Sample sheets: parsing (`sheet`), joining to a matrix (`join`) and label selection (`labels`)."""
