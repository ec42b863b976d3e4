"""Translations, by CTranslate2 or from files."""
