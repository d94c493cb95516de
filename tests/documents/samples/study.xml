<?xml version="1.0" encoding="UTF-8"?>
<clinical_study>
  <id_info><nct_id>NCT00000001</nct_id></id_info>
  <brief_title>Colchicine for Gout</brief_title>
  <sponsors><lead_sponsor><agency>Example Hospital</agency></lead_sponsor></sponsors>
  <brief_summary>
    <textblock>
      Adults with urate &gt; 400 µmol/L take a&#xD;
      daily tablet.&#xD;
    </textblock>
  </brief_summary>
  <overall_status>Active, not recruiting</overall_status>
  <start_date>June 2020</start_date>
  <phase>Phase 1/Phase 2</phase>
  <study_type>Interventional</study_type>
  <primary_outcome><measure>Flares</measure></primary_outcome>
  <enrollment type="Actual">40</enrollment>
  <condition>Gout</condition>
  <condition>Hyperuricemia</condition>
  <intervention><intervention_type>Drug</intervention_type><intervention_name>Colchicine</intervention_name></intervention>
  <eligibility>
    <criteria>
      <textblock>
        Inclusion Criteria:&#xD;
&#xD;
          -  Two flares in the&#xD;
             last year&#xD;
&#xD;
        Exclusion Criteria:&#xD;
&#xD;
          -  Renal failure&#xD;
      </textblock>
    </criteria>
  </eligibility>
  <study_first_posted type="Actual">May 4, 2020</study_first_posted>
  <last_update_posted type="Actual">February 1, 2021</last_update_posted>
</clinical_study>
