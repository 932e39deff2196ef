"""Result folders, their records and a cohort's tables."""
