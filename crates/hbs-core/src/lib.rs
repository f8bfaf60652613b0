//! LMS/HSS and XMSS/XMSS^MT.
#![no_std]
