"""Programs: small trees of operators over sets of nodes. They are pure, and know nothing of budgets or agents."""
