"""The methods of the two papers: `levels`, `tfidf` and `bayes`."""
