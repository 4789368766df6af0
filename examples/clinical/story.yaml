# Play it with `lateetl demo examples/clinical`.

- title: Two visits, and a correction to a result that has not come
  delivery: 1_visits
  text: >
    Patient A2 has not registered, so visit 2 loads with an inferred member. Each visit's charge is shared
    among its diagnoses by weight. The laboratory's file waits for the end of its window.
  show:
    - >
      SELECT diagnosis, CAST(sum(charge * weight) AS DECIMAL(8, 2)) AS charge
      FROM fact_visits
      JOIN bridge_diagnosis USING (diagnosis_group_key)
      JOIN dim_diagnosis USING (diagnosis_key)
      GROUP BY diagnosis ORDER BY diagnosis

- title: The first results come after their correction
  delivery: 2_results
  text: Yesterday's window has loaded the correction. Today's file waits for midnight.

- title: The window runs
  text: The potassium of 6.8 was reported earlier, so it arrives superseded. The local code ECOL waits.
  show:
    - &results >
      SELECT specimen, dim_patient.name, measurement, value_number, value_text, data_state
      FROM fact_results_history
      JOIN dim_patient USING (patient_key)
      JOIN dim_metadata USING (metadata_key)
      ORDER BY specimen, measurement, reported_at
    - SELECT specimen, reason FROM queue_results

- title: The patient registers, and the code is translated
  delivery: 3_registration
  text: A2 gets a name, and the culture loads.
  show: [*results]
