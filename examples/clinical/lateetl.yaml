# A clinic, with made-up patients. A new laboratory test is a new mapping, and no new column.

sources:
  laboratory: {window: {every: 1d}}  # Its files are loaded each midnight, and not as they come.

codesets:
  organisms:  # The laboratory's own codes. More can be delivered.
    codes: {SAUR: Staphylococcus aureus}
    source: organism_codes
    when_missing: queue

dimensions:
  patient:
    source: patients
    key: [patient_id]
    columns: {patient_id: text, name: text, born_on: date}
  diagnosis:
    source: diagnoses
    key: [code]
    columns: {code: text, diagnosis: text}

facts:
  visits:
    source: visits
    grain: [visit_id]
    event_at: seen_on
    columns: {visit_id: integer, seen_on: date, charge: "decimal(8,2)"}
    references:
      patient: {key: [patient_id], when_missing: infer}
      diagnosis:
        when_missing: infer
        group:
          - {key: [main_diagnosis], role: primary, weight: 2}
          - {key: [other_diagnoses], role: secondary, split: ";"}

  results:
    description: The latest report of each test on each specimen.
    source: laboratory
    freshness: 3d
    grain: [specimen, test]
    event_at: taken_at
    version_at: reported_at
    columns: {specimen: integer, taken_at: timestamp, reported_at: timestamp}
    references:
      patient: {key: [patient_id], when_missing: infer}
    values:
      name: test
      value: result
      when_missing: queue
      mappings:
        - {name: GLU, measurement: Glucose, unit: mg/dL}
        - {name: K, measurement: Potassium, unit: mmol/L}
        - {name: CULT, measurement: Culture, codeset: organisms}
