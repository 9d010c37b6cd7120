<?xml version='1.0'?>
<qhost xmlns:xsd="https://github.com/hpc-gridware/clusterscheduler/raw/master/source/dist/util/resources/schemas/qhost/qhost.xsd">
   <host name='global'>
      <hostvalue name='arch_string'>-</hostvalue>
      <hostvalue name='num_proc'>-</hostvalue>
      <hostvalue name='m_socket'>-</hostvalue>
      <hostvalue name='m_core'>-</hostvalue>
      <hostvalue name='m_thread'>-</hostvalue>
      <hostvalue name='load_avg'>-</hostvalue>
      <hostvalue name='mem_total'>-</hostvalue>
      <hostvalue name='mem_used'>-</hostvalue>
      <hostvalue name='swap_total'>-</hostvalue>
      <hostvalue name='swap_used'>-</hostvalue>
      <resourcevalue name='licence' dominance='gc'>2</resourcevalue>
   </host>
   <host name='node1.lab'>
      <hostvalue name='arch_string'>lx-amd64</hostvalue>
      <hostvalue name='num_proc'>2</hostvalue>
      <hostvalue name='m_socket'>1</hostvalue>
      <hostvalue name='m_core'>2</hostvalue>
      <hostvalue name='m_thread'>2</hostvalue>
      <hostvalue name='load_avg'>4.53</hostvalue>
      <hostvalue name='mem_total'>23.5G</hostvalue>
      <hostvalue name='mem_used'>1.4G</hostvalue>
      <hostvalue name='swap_total'>0.0</hostvalue>
      <hostvalue name='swap_used'>0.0</hostvalue>
      <resourcevalue name='licence' dominance='gc'>2</resourcevalue>
      <resourcevalue name='arch' dominance='hl'>lx-amd64</resourcevalue>
      <resourcevalue name='num_proc' dominance='hl'>2</resourcevalue>
      <resourcevalue name='mem_total' dominance='hl'>25273532416</resourcevalue>
      <resourcevalue name='swap_total' dominance='hl'>0</resourcevalue>
      <resourcevalue name='virtual_total' dominance='hl'>25273532416</resourcevalue>
      <resourcevalue name='load_avg' dominance='hl'>4.53</resourcevalue>
      <resourcevalue name='load_short' dominance='hl'>4.21</resourcevalue>
      <resourcevalue name='load_medium' dominance='hl'>4.53</resourcevalue>
      <resourcevalue name='load_long' dominance='hl'>2.88</resourcevalue>
      <resourcevalue name='mem_free' dominance='hl'>23807111168</resourcevalue>
      <resourcevalue name='swap_free' dominance='hl'>0</resourcevalue>
      <resourcevalue name='virtual_free' dominance='hl'>23807111168</resourcevalue>
      <resourcevalue name='mem_used' dominance='hl'>1466421247</resourcevalue>
      <resourcevalue name='swap_used' dominance='hl'>0</resourcevalue>
      <resourcevalue name='virtual_used' dominance='hl'>1466421247</resourcevalue>
      <resourcevalue name='cpu' dominance='hl'>96.3</resourcevalue>
      <resourcevalue name='m_topology' dominance='hl'>SCC</resourcevalue>
      <resourcevalue name='m_socket' dominance='hl'>1</resourcevalue>
      <resourcevalue name='m_core' dominance='hl'>2</resourcevalue>
      <resourcevalue name='m_thread' dominance='hl'>2</resourcevalue>
      <resourcevalue name='np_load_avg' dominance='hl'>2.265</resourcevalue>
      <resourcevalue name='np_load_short' dominance='hl'>2.105</resourcevalue>
      <resourcevalue name='np_load_medium' dominance='hl'>2.265</resourcevalue>
      <resourcevalue name='np_load_long' dominance='hl'>1.44</resourcevalue>
      <resourcevalue name='slots' dominance='hc'>993</resourcevalue>
      <resourcevalue name='h_vmem' dominance='hc'>5100273664</resourcevalue>
      <resourcevalue name='exclusive' dominance='hc'>true</resourcevalue>
      <resourcevalue name='gpu' dominance='hc'>1</resourcevalue>
      <queue name='owner.q'>
         <queuevalue qname='owner.q' name='qtype_string'>BIP</queuevalue>
         <queuevalue qname='owner.q' name='slots_resv'>0</queuevalue>
         <queuevalue qname='owner.q' name='slots_used'>2</queuevalue>
         <queuevalue qname='owner.q' name='slots'>4</queuevalue>
         <queuevalue qname='owner.q' name='state_string'></queuevalue>
      </queue>
      <queue name='guest.q'>
         <queuevalue qname='guest.q' name='qtype_string'>BIP</queuevalue>
         <queuevalue qname='guest.q' name='slots_resv'>0</queuevalue>
         <queuevalue qname='guest.q' name='slots_used'>4</queuevalue>
         <queuevalue qname='guest.q' name='slots'>4</queuevalue>
         <queuevalue qname='guest.q' name='state_string'></queuevalue>
      </queue>
   </host>
   <host name='node2.lab'>
      <hostvalue name='arch_string'>lx-amd64</hostvalue>
      <hostvalue name='num_proc'>2</hostvalue>
      <hostvalue name='m_socket'>1</hostvalue>
      <hostvalue name='m_core'>2</hostvalue>
      <hostvalue name='m_thread'>2</hostvalue>
      <hostvalue name='load_avg'>4.50</hostvalue>
      <hostvalue name='mem_total'>23.5G</hostvalue>
      <hostvalue name='mem_used'>1.2G</hostvalue>
      <hostvalue name='swap_total'>0.0</hostvalue>
      <hostvalue name='swap_used'>0.0</hostvalue>
      <resourcevalue name='licence' dominance='gc'>2</resourcevalue>
      <resourcevalue name='arch' dominance='hl'>lx-amd64</resourcevalue>
      <resourcevalue name='num_proc' dominance='hl'>2</resourcevalue>
      <resourcevalue name='mem_total' dominance='hl'>25273532416</resourcevalue>
      <resourcevalue name='swap_total' dominance='hl'>0</resourcevalue>
      <resourcevalue name='virtual_total' dominance='hl'>25273532416</resourcevalue>
      <resourcevalue name='load_avg' dominance='hl'>4.5</resourcevalue>
      <resourcevalue name='load_short' dominance='hl'>4.11</resourcevalue>
      <resourcevalue name='load_medium' dominance='hl'>4.5</resourcevalue>
      <resourcevalue name='load_long' dominance='hl'>2.88</resourcevalue>
      <resourcevalue name='mem_free' dominance='hl'>24006103039</resourcevalue>
      <resourcevalue name='swap_free' dominance='hl'>0</resourcevalue>
      <resourcevalue name='virtual_free' dominance='hl'>24006103039</resourcevalue>
      <resourcevalue name='mem_used' dominance='hl'>1267429376</resourcevalue>
      <resourcevalue name='swap_used' dominance='hl'>0</resourcevalue>
      <resourcevalue name='virtual_used' dominance='hl'>1267429376</resourcevalue>
      <resourcevalue name='cpu' dominance='hl'>94.6</resourcevalue>
      <resourcevalue name='m_topology' dominance='hl'>SCC</resourcevalue>
      <resourcevalue name='m_socket' dominance='hl'>1</resourcevalue>
      <resourcevalue name='m_core' dominance='hl'>2</resourcevalue>
      <resourcevalue name='m_thread' dominance='hl'>2</resourcevalue>
      <resourcevalue name='np_load_avg' dominance='hl'>2.25</resourcevalue>
      <resourcevalue name='np_load_short' dominance='hl'>2.055</resourcevalue>
      <resourcevalue name='np_load_medium' dominance='hl'>2.25</resourcevalue>
      <resourcevalue name='np_load_long' dominance='hl'>1.44</resourcevalue>
      <resourcevalue name='slots' dominance='hc'>2</resourcevalue>
      <resourcevalue name='exclusive' dominance='hc'>true</resourcevalue>
      <queue name='owner.q'>
         <queuevalue qname='owner.q' name='qtype_string'>BIP</queuevalue>
         <queuevalue qname='owner.q' name='slots_resv'>0</queuevalue>
         <queuevalue qname='owner.q' name='slots_used'>0</queuevalue>
         <queuevalue qname='owner.q' name='slots'>4</queuevalue>
         <queuevalue qname='owner.q' name='state_string'></queuevalue>
      </queue>
      <queue name='guest.q'>
         <queuevalue qname='guest.q' name='qtype_string'>BIP</queuevalue>
         <queuevalue qname='guest.q' name='slots_resv'>0</queuevalue>
         <queuevalue qname='guest.q' name='slots_used'>2</queuevalue>
         <queuevalue qname='guest.q' name='slots'>4</queuevalue>
         <queuevalue qname='guest.q' name='state_string'>d</queuevalue>
      </queue>
   </host>
</qhost>
