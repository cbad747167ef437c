"""Scores to answers: pooling, referral and the metrics."""
