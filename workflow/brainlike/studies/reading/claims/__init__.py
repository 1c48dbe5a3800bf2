"""The paper's claims, each with a criterion that was fixed before any model was seen."""
