"""What translations are like, beside whether they hallucinate: section 5.2 of Guerreiro et al. 2023."""
