---
# Described in roles/survey/meta/argument_specs.yml.
kueue_survey_path: kueue-survey.yml
kueue_survey_overwrite: false
