"""What the fits to measured signals share: choosing λ and the terms, the refit, errors and cautions."""
