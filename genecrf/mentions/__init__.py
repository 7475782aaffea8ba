"""Gene names in text. `tagger.Tagger` tags text, and `training.train` trains a Tagger."""
