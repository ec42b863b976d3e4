"""Lee's recurrent model, which CTranslate2 cannot run."""
