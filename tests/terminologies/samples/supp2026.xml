<?xml version="1.0"?>
<SupplementalRecordSet LanguageCode="eng">
<SupplementalRecord SCRClass="3">
  <SupplementalRecordUI>C900004</SupplementalRecordUI>
  <SupplementalRecordName><String>Lermoyez syndrome</String></SupplementalRecordName>
  <Note>Hearing returns with the attack.</Note>
  <HeadingMappedToList><HeadingMappedTo><DescriptorReferredTo>
    <DescriptorUI>*D900002</DescriptorUI>
  </DescriptorReferredTo></HeadingMappedTo></HeadingMappedToList>
</SupplementalRecord>
</SupplementalRecordSet>
