<?xml version='1.0'?>
<qquota_result xmlns="https://github.com/hpc-gridware/clusterscheduler/raw/master/source/dist/util/resources/schemas/qquota/qquota.xsd">
 <qquota_rule name='site/1'>
   <users>guest1</users>
   <limit resource='slots' limit='20' value='4'/>
 </qquota_rule>
 <qquota_rule name='site/1'>
   <users>guest1</users>
   <limit resource='h_vmem' limit='16.000G' value='2.750G'/>
 </qquota_rule>
</qquota_result>
