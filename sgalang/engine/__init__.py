"""Numbers from the expression graph: evaluation, sampling and the posterior."""
