"""scikit-learn estimators. They take data frames as they are, with categories, dates and missing values."""

from patternwell.estimators.rules import PatternClassifier, PatternRegressor
from patternwell.estimators.transformer import PatternFeatures

__all__ = ["PatternClassifier", "PatternFeatures", "PatternRegressor"]
