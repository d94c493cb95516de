<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE DescriptorRecordSet SYSTEM "absent.dtd">
<DescriptorRecordSet LanguageCode="eng">
<DescriptorRecord DescriptorClass="1">
  <DescriptorUI>D900001</DescriptorUI>
  <DescriptorName><String>Ear Diseases</String></DescriptorName>
  <TreeNumberList><TreeNumber>C09.1</TreeNumber></TreeNumberList>
</DescriptorRecord>
<DescriptorRecord DescriptorClass="1">
  <DescriptorUI>D900002</DescriptorUI>
  <DescriptorName><String>Ménière Disease</String></DescriptorName>
  <SeeRelatedList><SeeRelatedDescriptor><DescriptorReferredTo>
    <DescriptorUI>D900003</DescriptorUI><DescriptorName><String>Betahistine</String></DescriptorName>
  </DescriptorReferredTo></SeeRelatedDescriptor></SeeRelatedList>
  <TreeNumberList><TreeNumber>F01.2</TreeNumber><TreeNumber>C09.1.5</TreeNumber></TreeNumberList>
  <ConceptList>
    <Concept PreferredConceptYN="Y">
      <ScopeNote>Vertigo &amp; tinnitus,
        in attacks.
      </ScopeNote>
      <TermList><Term><String>Aural Vertigo</String></Term><Term><String>Ménière Disease</String></Term></TermList>
    </Concept>
    <Concept PreferredConceptYN="N">
      <ScopeNote>In one ear.</ScopeNote>
      <TermList><Term><String>Unilateral Hydrops</String></Term></TermList>
    </Concept>
  </ConceptList>
</DescriptorRecord>
<DescriptorRecord DescriptorClass="1">
  <DescriptorUI>D900003</DescriptorUI>
  <DescriptorName><String>Betahistine</String></DescriptorName>
  <TreeNumberList><TreeNumber>D03.7</TreeNumber></TreeNumberList>
  <ConceptList><Concept PreferredConceptYN="Y">
    <RegistryNumberList><RegistryNumber>5638-76-6</RegistryNumber><RegistryNumber>0</RegistryNumber></RegistryNumberList>
  </Concept></ConceptList>
</DescriptorRecord>
</DescriptorRecordSet>
